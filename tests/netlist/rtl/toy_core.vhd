-- A bare CryptoCore with one byte each of key, nonce and tag: the ciphertext is message xor key xor nonce, and the
-- tag is nonce + key + every message byte. It only encrypts, and takes no AD. It is written to meet the faults in
-- GHDL's Verilog: a case with a default, a wide constant, and signals named `reg` and `<instance>_<port>`.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity adder is
  port (a, b : in std_logic_vector(7 downto 0); sum : out std_logic_vector(7 downto 0));
end entity;

architecture rtl of adder is
begin
  sum <= std_logic_vector(unsigned(a) + unsigned(b));
end architecture;

library ieee;
use ieee.std_logic_1164.all;

entity CryptoCore is
  port (
    clk, rst, key_valid, key_update, bdi_valid, bdi_eot, bdi_eoi, decrypt_in, hash_in : in std_logic;
    bdo_ready, msg_auth_ready : in std_logic;
    key, bdi : in std_logic_vector(7 downto 0);
    bdi_type : in std_logic_vector(3 downto 0);
    bdi_size : in std_logic_vector(2 downto 0);
    bdi_valid_bytes, bdi_pad_loc : in std_logic_vector(0 downto 0);
    key_ready, bdi_ready, bdo_valid, end_of_block, msg_auth, msg_auth_valid : out std_logic;
    bdo : out std_logic_vector(7 downto 0);
    bdo_type : out std_logic_vector(3 downto 0);
    bdo_valid_bytes : out std_logic_vector(0 downto 0));
end entity;

architecture rtl of CryptoCore is
  type state_type is (loading, nonce, text, tag);
  constant FIRST_PAD : std_logic_vector(39 downto 0) := x"8000000001";
  signal state : state_type;
  signal reg, total, checksum_sum : std_logic_vector(7 downto 0);
  signal wide : std_logic_vector(39 downto 0);
begin
  checksum : entity work.adder port map (a => total, b => bdi, sum => checksum_sum);
  key_ready <= '1' when state = loading else '0';
  bdi_ready <= '1' when state = nonce or (state = text and bdo_ready = '1') else '0';
  bdo_valid <= '1' when state = tag or (state = text and bdi_valid = '1') else '0';
  bdo <= total when state = tag else bdi xor reg xor wide(15 downto 8);
  end_of_block <= '1' when state = tag else bdi_eot;
  (msg_auth, msg_auth_valid) <= std_logic_vector'("00");
  bdo_type <= "0000";
  bdo_valid_bytes <= "1";

  process (clk) begin
    if rising_edge(clk) then
      case state is
        when loading =>
          (reg, total) <= key & key;
          wide <= FIRST_PAD;
          if key_valid = '1' then state <= nonce; end if;
        when nonce | text =>
          if bdi_valid = '1' and bdi_ready = '1' then
            total <= checksum_sum;
            if state = nonce then reg <= reg xor bdi; wide <= wide(38 downto 0) & '0'; end if;
            if bdi_eoi = '1' then state <= tag; else state <= text; end if;
          end if;
        when others =>
          if bdo_ready = '1' then state <= loading; end if;
      end case;
      if rst = '1' then state <= loading; end if;
    end if;
  end process;
end architecture;
